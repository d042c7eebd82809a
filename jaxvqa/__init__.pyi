from .config import load_config as load_config
from .data.datasets import ExampleList as ExampleList
from .data.user_files import read_examples as read_examples
from .errors import InputError as InputError
from .evaluation.metrics import measure as measure
from .evaluation.trace_picture import draw_trace as draw_trace
from .models.answering import evaluate as evaluate
from .models.baselines.classifier import Classifier as Classifier
from .models.experiment import train_and_evaluate as train_and_evaluate
from .models.parsers.network import ParserNetwork as ParserNetwork
from .models.parsers.parser import Parser as Parser
from .models.parsers.sequence_parser import SequenceParser as SequenceParser
from .models.perception.perceiver import Perceiver as Perceiver
from .nn.transformer import Inputs as Inputs
from .scoring.verdicts import score_files as score_files
from .sweeps.reproduction import reproduce as reproduce
from .symbolic.executor import execute as execute
from .symbolic.executor import trace as trace
from .symbolic.failures import ProgramError as ProgramError
from .symbolic.question_files import read_questions as read_questions
from .symbolic.questions import Example as Example
from .symbolic.questions import Prediction as Prediction
from .symbolic.questions import Question as Question
from .symbolic.scene_files import read_scenes as read_scenes
from .symbolic.scenes import Scene as Scene
from .symbolic.scenes import SceneObject as SceneObject

__version__: str
