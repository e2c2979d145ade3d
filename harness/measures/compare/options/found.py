"""The options that a run of the script showed: those of its parsers, of its files, and any others in its command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from harness.history import options_events as oe
from harness.history.model import History, grouped
from harness.history.options_events import Option
from harness.measures.compare.options import settings_files
from harness.measures.compare.options.names import key_of

_FLAG = re.compile(r"--[A-Za-z][\w.-]*")
_ASSIGNMENT = re.compile(r"((?:--)?[A-Za-z][\w.-]*)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Found:
    options: list[Option]
    words: list[str]  # that the process which has them began with
    files: dict[str, bytes]
    left_alone: dict[str, str]  # by name: why it is not changed


def found_in(run: History) -> Found:
    parsings = _of_the_script(run)
    commands = [seen.words for seen in run.of(oe.CommandSeen)]
    learners = (words for words in commands if _file_name(words[0]) == _learner(run))
    words = parsings[0].words if parsings else next(learners, commands[0])
    options = _joined([option for parsing in parsings for option in parsing.options])
    hydra_began = [parsing.t for parsing in parsings if parsing.parser == "hydra"][:1]
    if not hydra_began:
        options += _unclaimed(words, options, " ".join(run.scenario.command))
    left_alone = {option.name: "no word of the command changes it" for option in options if option.form == "fixed"}

    typed = {key_of(word) for word in words[1:] if _FLAG.match(word) or _ASSIGNMENT.match(word)}
    reads = [read for read in run.of(oe.SettingsRead) if all(read.t > began for began in hydra_began)]
    files = {read.name: read.data.encode("latin-1") for read in reads}
    for name, data in files.items():
        for option in settings_files.options_in(name, data):
            is_overridden = not typed.isdisjoint({key_of(option.name), key_of(option.name.rpartition(".")[2])})
            if any(other.name == option.name for other in options):
                option = replace(option, name=f"{name}:{option.name}")
            options.append(option)
            if is_overridden:
                left_alone[option.name] = "the command sets it too"
    return Found(options, words, files, left_alone)


def _joined(options: list[Option]) -> list[Option]:
    """A script may parse twice, as when a file sets the defaults, and a subcommand may repeat its parent's option."""
    by_name = grouped(options, lambda option: option.name)
    return [replace(alike[-1], at=max(option.at for option in alike)) for alike in by_name.values()]


def _of_the_script(run: History) -> list[oe.OptionsParsed]:
    """Not a launcher's, or those of a tracker's service. Where a worker of Ray's learns, the first process's."""
    parsings = run.of(oe.OptionsParsed)
    own = [parsing for parsing in parsings if parsing.program == _learner(run)]
    top = run.of(oe.CommandSeen)[0].words
    is_the_learners_launcher = _learner(run) in map(_file_name, top)
    if not own and not is_the_learners_launcher:
        own = [parsing for parsing in parsings if parsing.words == top]
    return [parsing for parsing in own if parsing.words[:1] == own[0].words[:1]]  # not a worker that parses again


def _learner(run: History) -> str:
    return next((began.program for began in run.of(oe.LearningBegan)), "")


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def _unclaimed(words: list[str], known: list[Option], command: str) -> Iterator[Option]:
    """What the user typed and no parser knows: a misspelling that `parse_known_args` hid, or another library's."""
    spellings = [spelling.replace("_", "-") for option in known for spelling in option.spellings]
    for index, word in enumerate(words):
        assignment = _ASSIGNMENT.fullmatch(word)
        name = assignment[1] if assignment else word
        if not (index and (assignment or _FLAG.fullmatch(word)) and name in command):
            continue
        if name.startswith("--") and any(spelling.startswith(name.replace("_", "-")) for spelling in spellings):
            continue
        option = Option(name=name, spellings=[name], value=True, form="flag", flag=name, at=index, given=[index])
        if assignment:
            yield replace(option, value=assignment[2], form="equals")
        elif words[index + 1 :] and not re.match(r"-+[A-Za-z]", words[index + 1]):
            yield replace(option, value=words[index + 1], form="word", at=index + 1, given=[index + 1])
        else:
            yield option
