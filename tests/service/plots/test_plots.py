"""Every plot over HTTP: its numbers against plain calculations, and its SVG as XML."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats

from core.explain.dependence import Axis
from service.plots.figures.canvas import feature_ticks, text
from tests.service.model_calls import import_stump, ok, refused, train
from tests.service.plot_calls import (
    PEOPLE,
    chances,
    model_of,
    numbers,
    plots,
    predict,
    report,
    view,
    words,
)

ROWS = PEOPLE.drop("survived").to_dicts()
LIVED = (PEOPLE["survived"] == "lived").to_numpy()
SHARED = {"partition", "rate", "importance", "roc", "calibration", "confusion"}
OWN_PLOTS = {
    "cart": {"tree", "cp"},
    "ctree": {"tree"},
    "forest": {"tree", "learning-curve"},
    "boosting": {"tree", "learning-curve"},
    "linear": set(),
    "elastic_net": {"lasso-path"},
    "rulefit": {"tree"},
}


@pytest.fixture
def models(client):
    return {method: model_of(client, method=method) for method in OWN_PLOTS}


@pytest.mark.parametrize("method", OWN_PLOTS)
def test_partial_dependence_is_the_mean_of_predictions(client, models, method):
    model = models[method]
    for query, label in ({"feature": ["age"]}, "lived"), ({"feature": ["sex", "pclass"]}, "died"):
        query |= {"class": label} if label == "died" else {}
        reply = ok(client.get(f"/v1/models/{model}/partial-dependence", params=query))
        assert (reply["class"], reply["source"]["rows"]) == (label, len(ROWS))
        points = product(*(axis["values"] for axis in reply["grid"]))
        rows = [r | dict(zip(query["feature"], p, strict=True)) for p in points for r in ROWS]
        expected = chances(client, model, rows, label).reshape(-1, len(ROWS)).mean(axis=1)
        assert np.ravel(reply["means"]) == pytest.approx(expected)
    assert np.shape(reply["means"]) == (2, 3)


@pytest.mark.parametrize("method", OWN_PLOTS)
def test_each_method_lists_and_draws_its_plots(client, models, method):
    model = models[method]
    assert set(plots(client, model)) == {"partial-dependence", *SHARED, *OWN_PLOTS[method]}
    for plot in ("importance", *OWN_PLOTS[method]):
        assert f"{model}@1" in words(client, model, plot)


def test_pictures_of_training_rows_say_so(client, models, name):
    model = models["cart"]
    ok(client.post(f"/v1/datasets?name={name}", content=PEOPLE.head(150).write_csv()), 201)
    for plot in "partition", "rate", "partial-dependence":
        assert "On training rows (328): this is not validation" in words(client, model, plot)
    for plot in "roc", "calibration", "confusion":
        assert "not validation" in view(client, model, plot, dataset=model)["note"]
        assert "Validation on cross-validation folds" in words(client, model, plot)
    assert f"On 150 rows of the dataset {name}." in words(client, model, "roc", dataset=name)


@pytest.mark.parametrize("method", OWN_PLOTS)
def test_the_default_roc_curve_is_that_of_the_validation(client, models, method):
    validation, roc = (
        report(client, models[method])["validation"],
        view(client, models[method], "roc"),
    )
    assert roc["source"]["unseen_by"] == validation["method"]
    assert roc["source"]["rows"] == validation["metrics"]["rows"]
    assert roc["data"]["curves"][0]["auc"] == pytest.approx(validation["metrics"]["auc"])


def test_the_tree_is_the_top_of_the_whole_tree(client, models):
    for method, query in ("ctree", {}), ("ctree", {"depth": 1}), ("forest", {"tree": 3}):
        model, top = models[method], numbers(client, models[method], "tree", **query)
        whole = ok(client.get(f"/v1/models/{model}/tree?tree={top['tree']}"))["nodes"]
        expected = [node["node"] for node in whole if node["depth"] <= top["depth"]]
        assert [node["node"] for node in top["nodes"]] == expected
        for node in top["nodes"][1:]:
            own, parent = whole[node["node"]], whole[node["parent"]]
            side = "left" if parent["left"] == node["node"] else "right"
            assert node["condition"] == parent["split"][side]
            assert node["probabilities"] == pytest.approx(own["probabilities"])
            assert node["share"] == own["rows"] / whole[0]["rows"]
            assert node["p_value"] == (own["split"] or {}).get("p_value") or node["hidden_leaves"]
        ends = [n["hidden_leaves"] or whole[n["node"]]["split"] is None for n in top["nodes"]]
        assert sum(ends) == top["leaves"]
        assert np.count_nonzero(ends) <= 10
    assert "split p < 0.001" in words(client, models["ctree"], "tree")


def test_the_partition_is_what_the_tree_predicts(client, models):
    model = models["ctree"]
    plane = numbers(client, model, "partition", feature=["pclass", "sex"])
    assert plane["held"] == {"age": pytest.approx(PEOPLE["age"].median(), abs=1)}
    assert len(plane["points"]) == len(ROWS)
    edges, sexes = plane["axes"][0]["edges"], plane["axes"][1]["values"]
    for ends in edges[:-1], np.nextafter(edges[1:], -np.inf).tolist():
        rows = [plane["held"] | {"pclass": end, "sex": sex} for end in ends for sex in sexes]
        expected = [each["prediction"] for each in predict(client, model, rows)]
        assert np.ravel(plane["predictions"]).tolist() == expected


def test_rates_have_wilson_intervals(client, models):
    bins, age = numbers(client, models["cart"], "rate", feature="age")["bins"], PEOPLE["age"]
    assert (len(bins), sum(each["rows"] for each in bins)) == (11, len(ROWS))
    for each in bins:
        inside = age.is_null() if each["rest"] else age.is_between(each["low"], each["high"])
        lived = LIVED[inside.fill_null(False).to_numpy()]
        interval = stats.binomtest(int(lived.sum()), len(lived)).proportion_ci(method="wilson")
        found = each["rows"], each["mean"], each["lower"], each["upper"]
        assert found == pytest.approx((len(lived), lived.mean(), *interval))


def test_roc_and_calibration_follow_the_predictions(client, models):
    model = models["linear"]
    scores = chances(client, model, ROWS)
    (roc,) = numbers(client, model, "roc", dataset=model)["curves"]
    called = scores >= np.array([np.inf, *roc["thresholds"][1:]])[:, None]
    assert roc["true_positive_rates"] == pytest.approx(called[:, LIVED].mean(axis=1))
    assert roc["false_positive_rates"] == pytest.approx(called[:, ~LIVED].mean(axis=1))
    assert roc["auc"] == pytest.approx(report(client, model)["training"]["metrics"]["auc"])
    bins = numbers(client, model, "calibration", dataset=model)["curves"][0]["bins"]
    groups = np.split(np.argsort(scores), np.cumsum([each["rows"] for each in bins])[:-1])
    for each, rows in zip(bins, groups, strict=True):
        expected = scores[rows].mean(), LIVED[rows].mean()
        assert (each["predicted"], each["mean"]) == pytest.approx(expected)


def test_curves_are_those_of_the_report(client, models):
    cart, cp = report(client, models["cart"]), numbers(client, models["cart"], "cp")
    best = min(cart["cp_table"], key=lambda row: row["cv_error"])
    assert cp == {"rows": cart["cp_table"], "one_se_line": best["cv_error"] + best["cv_se"]}
    assert numbers(client, models["cart"], "importance")["features"] == cart["importance"]
    assert numbers(client, models["cart"], "rate")["feature"] == cart["importance"][0]["feature"]
    for rows, query in ("validation", {}), ("training", {"dataset": models["cart"]}):
        matrix = numbers(client, models["cart"], "confusion", **query)["matrix"]
        assert matrix == cart[rows]["metrics"]["confusion_matrix"]
    for method, curve, key, series in (
        ("forest", "error_curve", "error", "out_of_bag"),
        ("boosting", "loss_curve", "training", "training"),
    ):
        expected = [point[key] for point in report(client, models[method])[curve]]
        assert numbers(client, models[method], "learning-curve")["series"][series] == expected
    net = report(client, models["elastic_net"])
    path = numbers(client, models["elastic_net"], "lasso-path")
    assert path == {"steps": net["path"], "terms": net["coefficient_paths"]}


def test_a_large_regression_on_dates(client, name):
    random = np.random.default_rng(0)
    days, group = random.integers(0, 900, 3000), random.integers(0, 3, 3000)
    y = days / 100 + group + random.normal(size=3000)
    dates = [date(2020, 1, 1) + timedelta(int(day)) for day in days]
    table = pl.DataFrame({"day": dates, "group": group, "y": y}).write_csv()
    train(client, name, table, target="y", learner={"prune": "none", "min_cp": 0})
    url = f"/v1/models/{name}/partial-dependence"
    reply = ok(client.get(url))
    assert reply == ok(client.get(url))
    assert (reply["source"]["rows"], reply["source"]["available"]) == (1000, 3000)
    assert reply["grid"][0]["values"][0] == str(min(dates))
    slope = np.polyfit(np.array(reply["grid"][0]["positions"]) / 86_400, reply["means"], 1)[0]
    assert slope == pytest.approx(0.01, rel=0.1)
    for level, each in enumerate(numbers(client, name, "rate", feature="group")["bins"]):
        interval = stats.ttest_1samp(y[group == level], 0).confidence_interval()
        assert (each["lower"], each["upper"]) == pytest.approx(interval)
    for plot in plots(client, name):
        assert name in words(client, name, plot)
    assert "2021-01 2021-07" in words(client, name, "partial-dependence")
    assert "at most" in refused(client.get(f"/v1/models/{name}/plots/tree.svg?depth=30"))
    assert "predicts a number" in refused(client.get(f"{url}?class=1"))


def test_awkward_names_stay_text_under_concurrent_requests(client, name):
    starts = ["_a", "$x^$", "<b>&", "東京", "\x01\ufffe", "<script>" + "long " * 40]
    labels = [f"{starts[at % 6]}{at}" for at in [*range(24), *range(1, 7)]] * 20
    table = pl.DataFrame({"_$\\frac{$<b>": labels, "年\x02収": np.arange(600) % 30, "_y": labels})
    train(client, name, table.write_csv(), target="_y", task="classification")
    names = [*plots(client, name)]
    with ThreadPoolExecutor(6) as pool:
        texts = [*pool.map(lambda plot: words(client, name, plot), names + names[:3])]
    assert texts[:3] == texts[len(names) :]
    said = dict(zip(names, texts, strict=False))
    assert "_$\\frac{$<b>" in said["importance"]
    assert all(start in said["confusion"] for start in starts[:4])
    assert "_a0" in words(client, name, "roc", **{"class": "_a0"})
    assert labels.count(view(client, name, "rate")["class"]) == 40
    confusion = numbers(client, name, "confusion")
    assert (confusion["classes"][20:], np.sum(confusion["matrix"])) == ([None], 600)


def test_refusals_name_the_remedy(client, models):
    url = f"/v1/models/{models['cart']}"
    assert "tree, partition, cp" in refused(client.get(f"{url}/plots/lasso-path.svg"))
    assert "tree, partition, cp" in refused(client.get(f"{url}/plots/pie.json"), 404)
    for path, remedy in {
        "partial-dependence?feature=agee": 'nearest name is "age"',
        "partial-dependence?feature=age&feature=age": "twice",
        "partial-dependence?class=swam": '"died", "lived"',
        "partial-dependence?dataset=%00": "No dataset",
        "plots/rate.svg?feature=age&feature=sex": "at most 1",
        "plots/tree.svg?tree=1": "from 0 to 0",
        "plots/tree.svg?depth=-1": "depth",
    }.items():
        assert remedy in refused(client.get(f"{url}/{path}"))


def test_a_version_without_its_dataset_takes_another(client, name):
    import_stump(client, name)
    assert plots(client, name)["confusion"]["needs_rows"]
    assert "was imported" in refused(client.get(f"/v1/models/{name}/partial-dependence"))
    table = "x,colour,y\n1,red,low\n1.7e308,red,high\n-1.7e308,red,low\n"
    ok(client.post(f"/v1/datasets?name={name}", content=table), 201)
    assert numbers(client, name, "partial-dependence", dataset=name)["means"] == [0.25, 0.25, 0.75]
    for plot in plots(client, name):
        assert name in words(client, name, plot, dataset=name)
    assert "colour" in words(
        client, name, "partial-dependence", dataset=name, feature=["x", "colour"]
    )

    train(client, f"{name}-own", PEOPLE.write_csv(), target="survived")
    dataset = ok(client.get(f"/v1/datasets/{name}-own"))["id"]
    ok(client.delete(f"/v1/datasets/{dataset}"), 204)
    assert "has been deleted" in refused(client.get(f"/v1/models/{name}-own/plots/rate.svg"))
    assert "lacks" in refused(client.get(f"/v1/models/{name}-own/plots/roc.svg?dataset={name}"))


def test_a_long_name_breaks_between_its_words():
    assert text("EnvironmentSatisfaction", 21, 2) == "Environment\nSatisfaction"
    assert text("years_since_last_promotion", 21, 2) == "years_since_last_\npromotion"
    assert text("MonthlyIncome", 21, 2) == "MonthlyIncome"


@pytest.mark.parametrize(
    "limits", [(-1e300, 1e300), (-6.3e10, -6.2e10), (-6.2e10, 2.6e11), (1e9, 1e9 + 0.01)]
)
def test_any_span_of_dates_can_be_drawn(limits):
    axes = Figure().add_subplot(xlim=limits)
    feature_ticks(axes.xaxis, Axis(feature="day", kind="date", values=[], positions=[]))
    assert axes.get_xlim() == limits
    assert len(axes.get_xticks()) <= 8
