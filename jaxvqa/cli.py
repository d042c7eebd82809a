"""The `jaxvqa` command, and the flags and error handling that its verbs share.

A verb is a script in `launch/` with `add_arguments(parser)`, `run(args) -> dict` and
`describe(result) -> str`. `run` may instead return an iterator, whose results print as they come.
A flag of the type `OutputFile` is checked against every other path before `run` begins.
"""

import argparse
import atexit
import contextlib
import errno
import gc
import importlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn, TextIO

import jaxvqa
from jaxvqa.errors import InferredWorld, InputError, UnfinishedRun, did_you_mean
from jaxvqa.storage.files import cache_folder
from jaxvqa.storage.outputs import check_outputs
from jaxvqa.training.allocator import reuse_memory

VERBS = {
    "train": "train a model, resuming if interrupted, and evaluate it",
    "evaluate": "measure a checkpoint or a hub model on splits, a benchmark or your files",
    "ask": "answer questions about an image or a scene",
    "perceive": "detect the objects in images",
    "generate": "write a benchmark for use elsewhere",
    "split": "divide your questions into a benchmark that holds out a composition",
    "audit": "run stored programs and describe the data",
    "score": "score anybody's answers",
    "compare": "set models side by side, and say why they fail",
    "reproduce": "run a sweep, then write its tables and plots",
}


class OutputFile(str):
    """The type of a flag that names a file to write. `run` gets it as a `Path`."""


def add_config_flag(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Adds `--config`; its overrides arrive as `args.overrides`."""
    parser.add_argument(
        "--config",
        required=required,
        help="a file or a name, such as chart:1hop; override a field with --config.KEY=VALUE",
    )


def add_world_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--world",
        metavar="NAME|FILE|infer",
        help="clevr, super_clevr, gqa, a JSON or Python file, or infer to read it off the scenes "
        "(default: the benchmark's or the model's own, or else CLEVR's)",
    )


def add_data_dir_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data_dir",
        type=Path,
        default=cache_folder() / "data",
        help="where generated data is kept (default: %(default)s)",
    )


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workdir", type=Path, help="a trained model or weights file (default: the shipped parser)"
    )
    parser.add_argument(
        "--encoder", type=Path, help="a scene encoder or concept learner (default: shipped)"
    )
    parser.add_argument("--code", type=Path, help="the file that defines your own network")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that say how a predictions file is to be read."""
    parser.add_argument("--answer_column", help="the column or key that holds the model's replies")
    parser.add_argument(
        "--id_column", help="the column of question ids, or 'order' to match by row"
    )
    parser.add_argument("--split", help="the split to score, where either file has several")
    parser.add_argument(
        "--strict", action="store_true", help="do not infer an answer from a reply's reasoning"
    )


def main(argv: Sequence[str] | None = None) -> int:
    verb, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if verb in VERBS:
        return run_verb(importlib.import_module(f"jaxvqa.launch.{verb}"), verb, rest)
    if verb == "--version":
        print(jaxvqa.__version__)
    elif verb in ("-h", "--help"):
        lines = [f"  {name:<10} {purpose}" for name, purpose in VERBS.items()]
        print("usage: jaxvqa VERB [--help] ...\n", *lines, sep="\n")
    else:
        print(f"error: unknown verb {verb!r}{did_you_mean(verb, VERBS)}", file=sys.stderr)
        return 2
    return 0


def run_script(verb: str) -> NoReturn:
    """Makes `python launch/VERB.py` the same program as `jaxvqa VERB`."""
    sys.exit(run_verb(sys.modules["__main__"], verb, sys.argv[1:]))


def run_verb(script: ModuleType, verb: str, argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(f"jaxvqa {verb}", description=VERBS[verb], allow_abbrev=False)
    script.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print exactly one JSON object")
    overrides, plain = _split_overrides(argv)
    args = parser.parse_args(plain, argparse.Namespace(overrides=overrides))
    if overrides and "config" not in args:
        parser.error("this command takes no config")
    try:
        output = sys.stdout
        with warnings.catch_warnings(), contextlib.redirect_stdout(sys.stderr):
            unfinished, inferred = _show_warnings(sys.stderr if args.json else output)
            set_process_defaults()
            _check_paths(args)
            results = script.run(args)
            for result in [results] if isinstance(results, dict) else results:
                if args.json:
                    state = {"unfinished": True} if unfinished else {}
                    _print(json.dumps(result | state | inferred), output)
                else:
                    _print("\n".join([*sorted(unfinished), script.describe(result)]), output)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        return 0  # the reader, such as `head`, has all that it wants
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(
            f"error: cannot write {error.filename or 'a file'}: {error.strerror}", file=sys.stderr
        )
        return 2
    except KeyboardInterrupt as interrupt:
        print(f"interrupted: {interrupt}".removesuffix(": "), file=sys.stderr)
        return 130
    return 0


def _check_paths(args: argparse.Namespace) -> None:
    outputs = {key: Path(value) for key, value in vars(args).items() if type(value) is OutputFile}
    given = [value for key, value in vars(args).items() if key not in (*outputs, "data_dir")]
    inputs = [value for value in given if isinstance(value, Path)]
    if Path(world := vars(args).get("world") or "").is_file():
        inputs.append(Path(world))
    check_outputs(outputs.values(), [*inputs, Path(jaxvqa.__file__).parent])
    vars(args).update(outputs)


def _print(text: str, output: TextIO) -> None:
    encoding = output.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=output, flush=True)
    except OSError as error:
        # Python would try to flush what is left at exit, and fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"cannot write the output: {error.strerror}") from error


def _split_overrides(argv: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    overrides, plain = {}, []
    words = iter(argv)
    for word in words:
        if word.startswith("--config."):
            key, equals, value = word.removeprefix("--config.").partition("=")
            overrides[key] = value if equals else next(words, "")
        else:
            plain.append(word)
    return overrides, plain


def _show_warnings(output: TextIO) -> tuple[set[str], dict[str, Any]]:
    """Gives each warning one line. Those of unfinished runs go in the set, to head the result.

    An inferred world is printed at once, and goes in the dictionary, to join a result's JSON.
    """
    unfinished, inferred = set(), {}

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if isinstance(message, UnfinishedRun):
            unfinished.add(str(message))
        elif isinstance(message, InferredWorld):
            inferred["world"] = json.loads(str(message))
            _print(f"The scenes' world, which you can save and edit:\n{message}\n", output)
        else:
            print(f"warning: {message}", file=sys.stderr)

    warnings.showwarning = show
    for category in (UnfinishedRun, InferredWorld):
        warnings.simplefilter("always", category)
    return unfinished, inferred


def set_process_defaults() -> None:
    """Read by JAX and TensorFlow on import, which is why verbs import them inside `run`."""
    reuse_memory()
    # Importing and tracing make millions of objects that last. Looking for cycles among them, and
    # again at exit, would take a fifth of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.05")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused here, and it prints a notice
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")  # it finds fault with SigLIP's config
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # XLA's errors, but not its warnings
