# The public names. Editors read this file, and `__init__.py` imports each name from it on first use.
from .cli import main as main
from .data.authors.dia_assets import load_dia_assets as load_dia_assets
from .data.dataset import Dataset as Dataset
from .dpp.sampler import sample_subsets as sample_subsets
from .errors import InputError as InputError
from .learning.folder import learn as learn
from .models.export import export_tagger as export_tagger
from .models.loading import load_model as load_model
from .models.scorer import Scorer as Scorer
from .models.tagger import Tagger as Tagger
from .models.words import tagger_from_words as tagger_from_words
from .photos.withdrawing import withdraw as withdraw
from .research.methods.d2ia.discriminator import Discriminator as Discriminator
from .research.methods.d2ia.draws import Draws as Draws
from .research.methods.d2ia.gan import Gan as Gan
from .research.methods.d2ia.generator import Generator as Generator
from .research.methods.dia.model import DiaLoss as DiaLoss
from .research.methods.rankers.losses import BpMllLoss as BpMllLoss
from .research.methods.rankers.losses import LsepLoss as LsepLoss
from .research.methods.rankers.losses import PairwiseHingeLoss as PairwiseHingeLoss
from .research.methods.rankers.losses import SoftmaxLoss as SoftmaxLoss
from .research.methods.rankers.losses import WarpLoss as WarpLoss
from .research.methods.registry import register_method as register_method
from .research.training.choosing import register_choosing as register_choosing
from .research.training.evaluation import evaluate as evaluate
from .research.training.recipe import Recipe as Recipe
from .research.training.recipe import SamplingRecipe as SamplingRecipe
from .research.training.recipe import setting as setting
from .research.training.run import Run as Run
from .research.training.semantic_f1 import SemanticF1 as SemanticF1
from .review.server import serve_review as serve_review
from .runtime.search import find as find
from .semantics.metrics import semantic_scores as semantic_scores
from .semantics.vocabulary import Vocabulary as Vocabulary

__version__: str
