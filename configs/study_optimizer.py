"""Does NS-VQA's failure on held-out red cubes depend on how its programs are fitted?"""

from ml_collections import ConfigDict

from jaxvqa.configs.base import runs, sweep
from jaxvqa.configs.parser_base import QUICK_FIT


def get_config() -> ConfigDict:
    quick = {f"supervised.{key}": value for key, value in QUICK_FIT.items()}
    return sweep([runs("nsvqa_no_red_cubes", 5, quick)], ["table4"])
