"""The Python API. Each function is a short recipe over the layers below."""
