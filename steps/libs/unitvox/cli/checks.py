"""Commands that check a data directory or measure scores."""

import json
from argparse import ArgumentParser
from pathlib import Path

from unitvox.errors import InputError, located
from unitvox.formats.datadir import parse_channel, read_data_dir, trial_files


def validate_data(parser: ArgumentParser, words: list[str]) -> None:
    parser.add_argument("directory", type=Path)
    parser.add_argument("--channel", help="of audio that has several: 0, 1, ... or A, B")
    parser.add_argument("--import-feats", action="store_true", help="check feats.scp, not audio")
    args = parser.parse_args(words)
    from unitvox.corpora.validate import check_data, read_condition_files

    data = read_data_dir(args.directory, args.import_feats)
    data = data.with_channel(parse_channel(args.channel) if args.channel else None)
    check_data(args.directory, data, run_pipes=True)
    trials = sum(len(read_condition_files(p, data).tests) for p in trial_files(args.directory))
    print(
        f"{args.directory} is valid: {len(data.utterances)} utterances, {len(data.sides)} sides, "
        f"{len(set(data.speakers.values()))} speakers, {trials} trials"
    )


def evaluate(parser: ArgumentParser, words: list[str]) -> None:
    parser.add_argument("scores", type=Path, help="lines `model test llr`, natural log")
    parser.add_argument("trials", type=Path, help="lines `model test target|nontarget`")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args(words)
    from unitvox.evaluation import metrics
    from unitvox.formats.trials import read_scores, read_trials

    trials = read_trials(args.trials)
    if trials.labels is None:
        raise InputError(f"{args.trials} has no labels; add a column of target or nontarget")
    scores = read_scores(args.scores, trials)
    with located(str(args.trials)):
        result = metrics.evaluate(scores, trials.labels)
    if args.json:
        print(json.dumps(result._asdict()))
    else:
        print(f"{trials.labels.sum()} target and {(~trials.labels).sum()} nontarget trials")
        print(f"EER         {result.eer:.4f} %")
        for name, value in zip(
            ("minDCF", "actual DCF", "Cllr", "minCllr"), result[1:], strict=True
        ):
            print(f"{name:12}{value:.6f}")
        print(metrics.COST_MODEL)
