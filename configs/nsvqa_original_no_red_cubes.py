"""nsvqa_no_red_cubes with the original's batch-mean reward and all 7,000 of its steps.

jaxvqa train --config=nsvqa_original_no_red_cubes
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import nsvqa, with_original_schedule


def get_config() -> ConfigDict:
    return with_original_schedule(nsvqa(paper_data("no_red_cubes")))
