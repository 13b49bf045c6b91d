from unitvox.jobs import progress


def test_the_share_that_is_done_rises_through_a_jobs_phases(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_REPORT_SECONDS", -1)
    with progress.reported_to(path := tmp_path / "share"):
        shares = [
            progress.read_share(path) for _ in progress.phases("ab") for _ in progress.track("xy")
        ]
        later = [progress.read_share(path) for _ in progress.track("xy")]
    assert shares == [0, 0.25, 0.5, 0.75] and later == [0, 0.5]
