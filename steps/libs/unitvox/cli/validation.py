"""The command validate-pack."""

from argparse import ArgumentParser
from pathlib import Path

from unitvox.cli.pack_options import (
    add_conditions,
    add_model,
    add_sex,
    add_speakers,
    in_conditions,
    speaker_set,
)
from unitvox.formats.files import new_directory, sha256, write_json, write_table, write_text
from unitvox.formats.spreadsheet import write_csv


def validate_pack(parser: ArgumentParser, words: list[str]) -> None:
    add_model(parser)
    add_speakers(parser, "speakers new to the pack: a data directory, a folder or a CSV list")
    parser.add_argument("out", type=Path, metavar="OUT", help="a new folder")
    add_sex(parser)
    parser.add_argument("--population", default="", help="who they are, in words, for the report")
    parser.add_argument("--trials", type=Path, help="in place of all same-sex pairs")
    parser.add_argument(
        "--not-seen", default="", metavar="SPEAKERS", help="who only sound like the pack's speakers"
    )
    add_conditions(parser)
    args = parser.parse_args(words)
    import numpy as np

    from unitvox.arrays import LN10
    from unitvox.casework import pack_validation
    from unitvox.casework.pack import Pack
    from unitvox.formats.trials import write_scores
    from unitvox.report.validation import validation_report

    with new_directory(args.out) as folder:
        found = pack_validation.validate_pack(
            Pack(args.model),
            *in_conditions(args, speaker_set(args)),
            trial_list=args.trials,
            sex=args.sex or "",
            population=args.population,
            not_seen=args.not_seen.split(),
        )
        rows, llrs = found.rows(), np.nan_to_num(found.outcomes.log10_lrs) * LN10
        write_csv(folder / "table.csv", [pack_validation.TRIAL_COLUMNS, *rows])
        write_table(folder / "trials", (row[:3] for row in rows))
        write_scores(folder / "scores", found.trials, llrs)
        write_json(folder / "record.json", found.record)
        write_text(folder / "report.html", validation_report(found, sha256(folder / "table.csv")))
    overall = found.record["all"]
    interval = overall["cllr_interval"]
    print(
        f"Cllr {overall['cllr']:.3f}"
        + (" (95 % interval {:.3f} to {:.3f})".format(*interval) if interval else "")
        + f", EER {overall['eer']:.2f} %, on {overall['speakers']} speakers; "
        f"{sum(overall['refused'])} of {len(rows)} trials were refused"
    )
    print(f"Wrote {args.out / 'report.html'}")
