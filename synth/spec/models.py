"""The models by name. Each is `synth.models.NAME`, imported only when it is used."""

from synth.spec.autoregressive import AutoregressiveSettings
from synth.spec.baselines import ClbnSettings, IndependentSettings, PrivbnSettings
from synth.spec.gans import CtganSettings, OctganSettings, TvaeSettings
from synth.spec.marginals import MarginalsSettings
from synth.spec.plain_gans import TableganSettings, VeeganSettings
from synth.spec.settings import Settings

MODELS: dict[str, type[Settings]] = {
    "autoregressive": AutoregressiveSettings,
    "ctgan": CtganSettings,
    "octgan": OctganSettings,
    "tvae": TvaeSettings,
    "tablegan": TableganSettings,
    "veegan": VeeganSettings,
    "clbn": ClbnSettings,
    "privbn": PrivbnSettings,
    "independent": IndependentSettings,
    "marginals": MarginalsSettings,
}
