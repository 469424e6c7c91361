"""The internal names that tests of public behaviour cannot do without, each written once.

They are looked up on use, so a name that has moved fails only the tests that need it. The parts of
the classifier are in ``reference/ablations.py``.
"""

from pkgutil import resolve_name

HOMES = {
    # Formulas, which are tested on numbers that no fit would give.
    "flag_suspects": "engine.flags:_best_for_f1",
    "auc_terms": "tasks.pairs.compare:auc_terms",
    "compare_scores": "tasks.compare:compare_scores",
    # Limits, which are lowered so that a small input reaches them or a test is quick.
    "rows_compared": "tasks.labels.compare:MAX_ROWS",
    "suspects_listed": "report.page:MAX_LISTED",
    "suspects_pictured": "report.page:MAX_PICTURED",
    "room_for_whole_rows": "report.page:WHOLE_ROWS",
    "rows_checked": "report.checks:MAX_CHECKED",
    "features_in_memory": "studies.reid_data:_IN_MEMORY",
    "demo_splits": "workflows.demo:SPLITS",
    "trees": "predict.scorers.forest:TREES",
    # Parts of learning from reviews, which are taken out to show what they earn.
    "classes_for_clusters": "engine.reviews.evidence:MANY_CLASSES",
    "score_precision": "engine.reviews.correction:SCORE_PRECISION",
    "label_precision": "engine.reviews.correction:LABEL_PRECISION",
    "cell_precision": "engine.reviews.correction:CELL_PRECISION",
    # A step whose input shows in no output.
    "queries_by_marks": "predict.search.queries:Queries.by_marks",
    # Pretrained models, which get stand-ins.
    "find_revision": "columns.networks:find_revision",
    "text_network": "columns.networks:text_network",
    "picture_network": "columns.networks:picture_network",
}


def get(name):
    return resolve_name(f"noisymetric.{HOMES[name]}")


def replace(monkeypatch, **values):
    """Until the test ends."""
    for name, value in values.items():
        module, path = HOMES[name].split(":")
        owner, _, attribute = path.rpartition(".")
        monkeypatch.setattr(resolve_name(f"noisymetric.{module}:{owner}"), attribute, value)
