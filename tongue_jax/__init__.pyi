from .errors import InputError as InputError
from .io.model_file import load_model as load_model
from .io.model_file import save_model as save_model
from .io.model_file import model_provenance as model_provenance
from .io.contours import read_contours as read_contours
from .io.labels import read_labels as read_labels
from .io.recordings import open_recording as open_recording
from .geometry.registration import align_on_palate as align_on_palate
from .simulation.ultrasound import Scanner as Scanner
from .simulation.ultrasound import simulate as simulate
from .tracking.aam.settings import AamSettings as AamSettings
from .tracking.landmarks import LANDMARKS as LANDMARKS
from .workflows.compilation import enable_compilation_cache as enable_compilation_cache
from .workflows.demo import demo as demo
from .workflows.evaluate import evaluate as evaluate
from .workflows.options import TrackOptions as TrackOptions
from .workflows.outputs import track_to_folder as track_to_folder
from .workflows.result import Tracking as Tracking
from .workflows.track import LiveTracker as LiveTracker
from .workflows.track import track as track
from .workflows.train_aam import train_aam as train_aam
from .workflows.train_network import adapt as adapt
from .workflows.train_network import train_network as train_network

__version__: str
