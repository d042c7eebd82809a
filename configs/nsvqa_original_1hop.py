"""nsvqa_1hop with the original's batch-mean reward and all 7,000 of its steps.

jaxvqa train --config=nsvqa_original_1hop
"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import paper_data
from jaxvqa.configs.parser_base import nsvqa, with_original_schedule


def get_config() -> ConfigDict:
    config = with_original_schedule(nsvqa(paper_data("1hop")))
    config.data.strict_test_hops = (1, 2)
    return config
