import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from boostlab.features import TRANSFORMS, ArraySlicer, make_transform
from boostlab.features.encoding import TableEncoder
from boostlab.features.lineage import trace

rng = np.random.default_rng(0)
X = pd.DataFrame({"mass": rng.uniform(1, 9, 60), "kind": rng.choice(["a", "b"], 60), "v": rng.uniform(1, 2, 60)})
STEPS = [make_transform(name) for name in TRANSFORMS] + [
    TableEncoder(),
    make_column_transformer((OneHotEncoder(), ["kind"]), (StandardScaler(), ["v"]), sparse_threshold=0),
    make_union(make_pipeline(ArraySlicer(["v"]), StandardScaler()), make_pipeline(ArraySlicer([0, 2]), PCA())),
]


@pytest.mark.parametrize("step", STEPS, ids=lambda step: repr(step)[:40])
def test_a_feature_moves_only_with_its_sources(step):
    made = np.asarray(step.fit_transform(X), dtype=float)
    features = trace([step], X.columns)
    assert len({each.name for each in features}) == made.shape[1]
    for j, name in enumerate(X):
        changed = (step.transform(X.assign(**{name: X[name].to_numpy()[::-1]})) != made).any(axis=0)
        assert all(j in each.sources for each, moved in zip(features, changed, strict=True) if moved)
    for each, column in zip(features, made.T, strict=True):
        assert not each.rises or (np.diff(column[np.argsort(X.iloc[:, each.sources[0]])]) >= 0).all()


def test_splits_are_stated_in_the_users_names_and_units():
    table = X.assign(v=X["v"].where(X["v"] < 1.9))
    first = make_transform("standardscaler", ["mass"])
    second = TableEncoder()
    made = second.fit_transform(first.fit_transform(table))
    mass, kind, _, _, blank = trace([first, second], table.columns)
    assert mass.sides(made[0, 0])[0] == f"mass ≤ {X['mass'][0]:.6g}"
    assert kind.sides(0.0) == ("kind is not a", "kind is a")
    assert (blank.name, blank.sources) == ("v is blank", (2,))
    assert list(first.get_feature_names_out()) == ["mass", "kind is a", "kind is b", "v", "v is blank"]


def test_a_step_without_names_is_credited_to_every_column():
    step = FunctionTransformer(np.sin).fit(X[["mass", "v"]])
    assert [each.sources for each in trace([step], ["mass", "v"], 2)] == [(0, 1), (0, 1)]
