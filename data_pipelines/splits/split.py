"""The record that defines a split, and so names its shards."""

import dataclasses
import hashlib

from data_pipelines.questions.everyday import sentences
from data_pipelines.questions.instantiation import Rules
from data_pipelines.questions.template_files import template_files
from data_pipelines.scenes.sources import SceneSource
from data_pipelines.splits.fingerprints import stable_repr
from jaxvqa.storage.files import file_digest
from jaxvqa.symbolic.world import World

# Part of every dataset's name. Raise it when the same definition would give other examples.
GENERATOR_VERSION = 1
EVERYDAY, EVERYDAY_VARIED = "everyday", "everyday_varied"
# The families that come from a grammar and not from templates, with its files.
GRAMMARS = {
    EVERYDAY: sentences.FILES,
    EVERYDAY_VARIED: [*sentences.VARIED_FILES, sentences.MISFITS_FILE],
}


@dataclasses.dataclass(frozen=True)
class Split:
    """Everything that a split's examples depend on."""

    size: int
    scenes: SceneSource
    rules: Rules = dataclasses.field(default_factory=Rules)
    family: str = "removal"
    hops: tuple[int, ...] = (1,)  # taken in turn
    templates: str = ""  # a file or folder that replaces `family` and `hops`
    shots: int = 0  # this many first questions mention what `rules` excludes
    depths: tuple[int, ...] = ()  # for CLEVR's questions, in place of `hops`
    side: str = ""  # "train" or "test", if the templates are divided so that compounds diverge

    @property
    def world(self) -> World:
        return self.scenes.sampler.world

    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{GENERATOR_VERSION} {stable_repr(self)}".encode())
        files = template_files(self.templates) if self.templates else []
        files += GRAMMARS.get(self.family, [])
        if self.templates and self.rules.strict:
            digest.update(b"relations too")  # older shards of this definition lack that
        for each in [*map(file_digest, files), *self.scenes.digests()]:
            digest.update(each.encode())
        return digest.hexdigest()[:16]
