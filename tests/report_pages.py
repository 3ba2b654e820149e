"""Reading a report in the browser."""


def listed(page, name="patterns"):
    return [" ".join(row.split()) for row in page.locator(f"#{name}-list .steps").all_inner_texts()]
