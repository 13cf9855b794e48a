from . import analysis as analysis
from . import machines as machines
from . import partitions as partitions
from . import readers as readers
from . import rem as rem
from . import spins as spins
from . import tilted as tilted
from .core.errors import InputError as InputError
from .core.errors import ReliabilityWarning as ReliabilityWarning
from .plotting import plot as plot
from .profile import Profile as Profile
from .results import load as load
from .results import load_machine as load_machine
from .results import load_spectrum as load_spectrum
from .results import save_spectrum as save_spectrum
from .running import run as run
from .spectrum import Spectrum as Spectrum

__version__: str
