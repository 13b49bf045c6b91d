import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.mixture import GaussianMixture

from unitvox.formats.archive import read_archive
from unitvox.systems.adaptation import adapt, mean_log_ratios, ratio_weights
from unitvox.systems.mixture import Mixture, fit_mixture


def random_mixture(rng, size, width=5):
    parts = rng.dirichlet(np.ones(size)), rng.normal(size=(size, width))
    return Mixture(*(a.astype("f4") for a in (*parts, rng.uniform(0.5, 2, (size, width)))))


def joint(mixture, frames, means=None):
    means = mixture.means if means is None else means
    density = stats.norm.logpdf(frames[:, None], means, np.sqrt(mixture.variances))
    return density.sum(axis=2) + np.log(mixture.weights)


@given(seed=st.integers(0, 99), size=st.integers(1, 100), top=st.integers(1, 9))
def test_selection_equals_sorting(seed, size, top):
    rng = np.random.default_rng(seed)
    mixture, frames = random_mixture(rng, size), rng.normal(size=(20, 5)).astype("f4")
    scores, selection = joint(mixture, frames), mixture.select(frames, top)
    best = -np.sort(-scores)[:, :top]
    np.testing.assert_allclose(np.take_along_axis(scores, selection.gaussians, 1), best, atol=1e-4)
    np.testing.assert_allclose(selection.log_likelihood, special.logsumexp(best, 1), atol=1e-4)


def test_likelihoods_equal_kaldi(kaldi_files):
    text = (kaldi_files / "ubm/final.dubm.txt").read_text()
    _, weights, scaled, precisions = (
        np.array(block.split(), float).reshape(16, -1)
        for block in re.findall(r"\[(.*?)\]", text, re.S)
    )
    ubm = Mixture(weights[:, 0], scaled / precisions, 1 / precisions)
    feats = dict(read_archive(kaldi_files / "feats/mfcc.ark"))
    for key, expected in read_archive(kaldi_files / "ubm/frame_loglikes.txt"):
        np.testing.assert_allclose(ubm.select(feats[key], 16).log_likelihood, expected, atol=2e-3)


def test_training_is_as_good_as_scikit_learn():
    rng = np.random.default_rng(0)
    frames = (
        rng.normal(size=(16, 4))[rng.integers(16, size=8000)] * 2 + rng.normal(size=(8000, 4))
    ).astype("f4")
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames).score(frames)
    assert fit_mixture(frames, 16, 20).select(frames, 16).log_likelihood.mean() > theirs - 0.03


@pytest.mark.parametrize("count", [1, 30, 70])
def test_few_or_equal_frames_give_fewer_gaussians(count):
    frames = np.ones((count, 3), np.float32)
    mixture = fit_mixture(frames, 8, 3)
    assert mixture.size <= max(1, count // 20)
    assert np.isfinite(mixture.select(frames + 1, 5).log_likelihood).all()


def test_map_scoring_equals_the_definition():
    rng = np.random.default_rng(0)
    ubm, (enrol, test) = random_mixture(rng, 6), rng.normal(0.5, 1, (2, 50, 5)).astype("f4")
    posterior = special.softmax(joint(ubm, enrol), axis=1)
    counts = posterior.sum(axis=0)[:, None]
    share = counts / (counts + 16)
    means = share * (posterior.T @ enrol) / counts + (1 - share) * ubm.means
    np.testing.assert_allclose(adapt(ubm.statistics(enrol, 1), ubm.means, 16), means, atol=2e-3)
    ratios = special.logsumexp(joint(ubm, test, means), 1) - special.logsumexp(joint(ubm, test), 1)
    models = np.array([ratio_weights(m, ubm.means, ubm.variances) for m in (ubm.means, means)])
    index, log_posterior, _ = ubm.select(test, 6)
    ours = mean_log_ratios(models, np.array([1, 0]), test, index, log_posterior, np.array([0, 20]))
    np.testing.assert_allclose(ours, [[ratios[:20].mean(), ratios[20:].mean()], [0, 0]], atol=1e-4)
