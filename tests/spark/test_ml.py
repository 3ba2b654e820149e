"""`PatternFeatures` among Spark's own stages."""

from datetime import timedelta

import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.tuning import CrossValidator

import brute_force
from logs import events
from spark_seqpat import UsageError
from spark_seqpat.ml import PatternFeatures, PatternFeaturesModel
from strategies import random_histories

COLUMNS = {"customerCol": "customer", "timeCol": "time", "itemCol": "item"}


@pytest.fixture(scope="module")
def labelled(spark):
    """All buy milk twice, and a and b. Only the order of a and b tells the label."""
    orders = "milk|b|a|milk", "milk|a|b|milk"
    log = events(spark, [brute_force.history(orders[n % 2]) for n in range(24)])
    return log.selectExpr("*", "double(customer % 2) label", "int(customer div 2 % 2) fold")


def test_every_customer_gets_the_vector_of_their_patterns_also_after_loading(spark, tmp_path):
    histories = [*random_histories(3, customers=(9, 9)), [(1, {"unseen"})]]
    stage = PatternFeatures(**COLUMNS, minSupport=0.3, numFeatures=15, options={"max_skip": 0})
    model = stage.fit(events(spark, histories[:-1]))
    model.save(str(tmp_path / "model"))
    loaded = PatternFeaturesModel.load(str(tmp_path / "model"))
    patterns = [
        brute_force.parse(text.replace(" → ", "|").replace(" + ", " ")) for text in loaded.patterns
    ]
    assert loaded.patterns == model.patterns
    assert any(len(pattern) > 1 for pattern in patterns)
    rows = loaded.transform(events(spark, histories)).collect()
    gaps = brute_force.Gaps(max_skip=0)
    assert {row.customer: row.features.toArray().tolist() for row in rows} == {
        customer: [brute_force.freq(pattern, [history], gaps) for pattern in patterns]
        for customer, history in enumerate(histories)
    }


def test_options_are_kept_as_json_and_a_period_is_refused():
    stage = PatternFeatures(options={"max_gap": timedelta(days=1)})
    assert stage.getOrDefault("options") == {"max_gap": "86400s"}
    with pytest.raises(UsageError, match="Filter the events"):
        PatternFeatures(options={"until": 4})


def test_with_labels_the_patterns_that_tell_them_apart_are_kept(labelled):
    model = PatternFeatures(**COLUMNS, labelCol="label", minSupport=0.4, numFeatures=2).fit(
        labelled
    )
    assert sorted(model.patterns) == ["milk → a → b → milk", "milk → b → a → milk"]
    expected = labelled.select("customer", "label").distinct()
    actual = model.transform(labelled).drop("features")
    assert_df_equality(actual, expected, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.classic
def test_a_pipeline_is_cross_validated_saved_and_loaded(labelled, tmp_path):
    stage = PatternFeatures(**COLUMNS, labelCol="label", minSupport=0.4, numFeatures=2)
    tuned = CrossValidator(
        estimator=Pipeline(stages=[stage, NaiveBayes()]),
        estimatorParamMaps=[{stage.options: {"max_items": 2}}],
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        numFolds=2,
        foldCol="fold",
    ).fit(labelled)
    assert tuned.avgMetrics == [1]
    tuned.bestModel.save(str(tmp_path / "pipeline"))
    assert sorted(PipelineModel.load(str(tmp_path / "pipeline")).stages[0].patterns) == [
        "a → b",
        "b → a",
    ]
