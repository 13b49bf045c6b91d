"""The commands score and embed."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from unitvox.cli.pack_options import add_model, add_sex, add_speakers, check_outputs, speaker_set
from unitvox.errors import InputError, examples


def score(parser: ArgumentParser, words: list[str]) -> None:
    add_model(parser)
    add_speakers(parser, "a data directory, a folder or a CSV list")
    parser.add_argument(
        "trials", type=Path, metavar="TRIALS", help="an enroll* list beside it is used too"
    )
    parser.add_argument("scores", type=Path, metavar="SCORES", help="lines of `model test llr`")
    add_sex(parser)
    parser.add_argument(
        "--bounded", action="store_true", help="keep LRs within the pack's bounds, as compare does"
    )
    parser.add_argument(
        "--score-refused",
        action="store_true",
        help="give refused pairs their unvalidated score, and not 0",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing scores")
    args = parser.parse_args(words)
    import numpy as np

    from unitvox.arrays import LN10
    from unitvox.casework import scoring
    from unitvox.casework.pack import Pack
    from unitvox.formats.files import write_table
    from unitvox.formats.trials import write_scores

    refused = Path(f"{args.scores}.refused")
    if args.scores.resolve() == args.trials.resolve():
        raise InputError(f"{args.scores} is the trial list; give the scores another name")
    check_outputs([args.scores, refused], args.overwrite)
    pack = Pack(args.model)
    trials, outcomes = scoring.score(pack, speaker_set(args), args.trials, args.sex or "")
    log10_lrs = np.nan_to_num(outcomes.bounded if args.bounded else outcomes.unbounded)
    if not args.score_refused:
        log10_lrs[~outcomes.answered] = 0
    listed = sorted(outcomes.refusals.items())
    write_table(refused, ((trials.models[k], trials.tests[k], *why) for k, why in listed), "\t")
    write_scores(args.scores, trials, log10_lrs * LN10)
    print(f"Wrote {len(log10_lrs)} trials to {args.scores}")
    if listed:
        given = "their unvalidated scores" if args.score_refused else "log LR 0"
        share = len(listed) / len(log10_lrs)
        print(f"{len(listed)} ({share:.2%}) were refused, and have {given}; see {refused}")
        print("\n".join(f"  {count} {cause}" for cause, count in outcomes.causes))


def embed(parser: ArgumentParser, words: list[str]) -> None:
    add_model(parser)
    add_speakers(parser, "a data directory, a folder or a CSV list")
    parser.add_argument(
        "wspecifier", metavar="WSPECIFIER", help="ark:FILE, ark,t:FILE, ark,scp:FILE,FILE or ark:-"
    )
    parser.add_argument(
        "--system", help="units or network; by default the network, if there is one"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")
    args = parser.parse_args(words)
    from unitvox.casework import scoring
    from unitvox.casework.pack import Pack
    from unitvox.formats.specifiers import open_table, parse_wspecifier

    wspecifier = parse_wspecifier(args.wspecifier)
    check_outputs(filter(Path.is_file, wspecifier.files), args.overwrite)
    written, empty = 0, []
    with open_table(wspecifier) as write:
        for side, vector in scoring.embed(Pack(args.model), speaker_set(args), args.system):
            if vector is None:
                empty.append(side)
            else:
                write(side, vector)
                written += 1
        if not written:
            raise InputError(f"no speech was found in any side of {args.data}")
    print(f"Wrote {written} vectors", file=sys.stderr)
    if empty:
        print(
            f"{len(empty)} sides have no speech, and no vector: {examples(empty, 20)}",
            file=sys.stderr,
        )
