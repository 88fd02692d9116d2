"""Writes scikit-learn's word features, classifiers and metrics for small seeded inputs."""

import json
from pathlib import Path

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

CRATES = Path(__file__).parent.parent / "crates"
RANDOM = np.random.default_rng(0)


def tf_idf() -> dict[str, object]:
    words = ["rain", "sun", "fire", "sleep", "love", "road", "night", "cold", "gold", "stone"]
    texts = [" ".join(RANDOM.choice(words, RANDOM.integers(2, 9))) for _ in range(7)]
    vectorizer = TfidfVectorizer(sublinear_tf=True, min_df=2).fit(texts[:-1])
    return {
        "texts": texts,
        "words": vectorizer.get_feature_names_out().tolist(),
        "weights": vectorizer.transform(texts).toarray().round(7).tolist(),
    }


def logistic() -> dict[str, object]:
    targets = RANDOM.choice(3, 40, p=[0.6, 0.25, 0.15])
    rows = (RANDOM.normal(size=(40, 6)) + RANDOM.normal(size=(3, 6))[targets] / 2).round(3)
    penalty = 2.0
    model = LogisticRegression(C=1 / penalty, class_weight="balanced", tol=1e-10).fit(rows, targets)
    return {
        "rows": rows.tolist(),
        "targets": targets.tolist(),
        "penalty": penalty,
        "probabilities": model.predict_proba(rows).round(6).tolist(),
    }


def scores() -> dict[str, object]:
    truth = RANDOM.choice(4, 80)
    # The last class is never predicted, which is where definitions differ.
    predicted = np.where(RANDOM.random(80) < 0.5, truth, RANDOM.choice(4, 80)) % 3
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, zero_division=0
    )
    return {
        "pairs": np.column_stack([truth, predicted]).tolist(),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
        "accuracy": metrics.accuracy_score(truth, predicted),
        "precision": precision.tolist(),
        "recall": recall.tolist(),
        "f1": f1.tolist(),
        "confusion": metrics.confusion_matrix(truth, predicted).tolist(),
    }


def paired() -> dict[str, object]:
    """SciPy's exact test, which swaps two methods' answers for every subset of the artists."""
    artists, truth = np.repeat(np.arange(10), 4), RANDOM.choice(3, 40)
    answers = np.array(
        [np.where(RANDOM.random(40) < skill, truth, RANDOM.choice(3, 40)) for skill in (0.3, 0.6)]
    )

    def lead(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
        """Each argument says whose answers it has for each artist."""
        picked = [answers[methods[artists], np.arange(40)] for methods in (first, second)]
        scores = [metrics.f1_score(truth, answer, average="macro") for answer in picked]
        return float(scores[1] - scores[0])

    methods = (np.zeros(10, dtype=int), np.ones(10, dtype=int))
    test = stats.permutation_test(methods, lead, permutation_type="samples")
    songs = np.column_stack([artists, truth, *answers]).tolist()
    return {"songs": songs, "difference": test.statistic, "p_value": test.pvalue}


def chi_squared() -> dict[str, object]:
    texts = [" ".join(f"w{word}" for word in RANDOM.zipf(1.5, 8) % 12) for _ in range(20)]
    classes, vectorizer = RANDOM.choice(3, 20), CountVectorizer(binary=True).fit(texts)
    found, _ = chi2(vectorizer.transform(texts), classes)
    words = dict(zip(vectorizer.get_feature_names_out(), found.round(9), strict=True))
    return {"texts": texts, "classes": classes.tolist(), "scores": words}


def shallow() -> dict[str, object]:
    """Uneven classes that overlap, in rows with some zeros. The first half is for training."""
    classes = RANDOM.choice(4, 800, p=[0.4, 0.3, 0.2, 0.1])
    rows = RANDOM.normal(size=(800, 9)) + 0.8 * RANDOM.normal(size=(4, 9))[classes]
    rows = (rows * (RANDOM.random(rows.shape) < 0.8)).round(1)
    training, test = (rows[:400], classes[:400]), (rows[400:], classes[400:])
    gamma = 1 / np.mean(np.sum(rows[:400] ** 2, axis=1))
    svm = SVC(C=2, gamma=gamma, class_weight="balanced", break_ties=True).fit(*training)
    forest = RandomForestClassifier(300, class_weight="balanced", random_state=0).fit(*training)
    return {
        "rows": rows.tolist(),
        "classes": classes.tolist(),
        "svm_decisions": svm.decision_function(rows[400:440]).round(4).tolist(),
        "svm_accuracy": svm.score(*test),
        "forest_accuracy": forest.score(*test),
    }


def ridge() -> dict[str, object]:
    """Ridge regression, with its fitted values cut to their three principal directions."""
    rows = RANDOM.normal(size=(40, 6)).round(2)
    targets = (rows[:, :3] @ RANDOM.normal(size=(3, 5)) + RANDOM.normal(size=(40, 5)) / 4).round(2)
    scaled = np.c_[rows / np.sqrt(np.mean(np.sum(rows**2, axis=1))), np.full(40, 10.0)]

    def predictions(training: NDArray[np.bool_]) -> NDArray[np.float64]:
        model = Ridge(0.5, fit_intercept=False).fit(scaled[training], targets[training])
        shared = np.linalg.svd(model.predict(scaled[training]))[2][:3]
        return np.asarray(model.predict(scaled) @ shared.T @ shared)

    folds = np.arange(40) % 4
    unseen = [predictions(folds != fold)[song] for song, fold in enumerate(folds)]
    return {
        "rows": rows.tolist(),
        "targets": targets.tolist(),
        "fitted": predictions(folds >= 0).round(6).tolist(),
        "out_of_fold": np.round(unseen, 6).tolist(),
    }


def graded() -> dict[str, object]:
    truth = RANDOM.normal(size=60).round(2)
    found = (truth + RANDOM.normal(size=60)).round(0)
    return {
        "auc": [np.c_[truth > 0.5, found].tolist(), metrics.roc_auc_score(truth > 0.5, found)],
        "correlation": [np.c_[truth, found].tolist(), stats.pearsonr(truth, found).statistic],
    }


def write(crate: str, **cases: object) -> None:
    text = json.dumps({"scikit-learn": sklearn.__version__, **cases})
    (CRATES / crate / "tests/reference/sklearn.json").write_text(text + "\n")


if __name__ == "__main__":
    words = tf_idf()
    cases = {"logistic": logistic(), "metrics": scores(), "paired": paired(), "shallow": shallow()}
    write("moodnet-lyrics", tf_idf=words, chi_squared=chi_squared())
    write("moodnet-train", **cases, ridge=ridge(), graded=graded())
