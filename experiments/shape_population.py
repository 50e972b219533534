"""Train the bundled population prior. It is written to the package unless --out names a folder."""

from shape_data import DLC_WEIGHT, SPEAKERS, dlc_speakers, options, population_without

from tongue_jax.io.model_file import save_model
from tongue_jax.pretrained.population import POPULATION_FILE

if __name__ == "__main__":
    folder = options(__doc__, POPULATION_FILE.parent).out
    provenance = {
        "script": "experiments/shape_population.py",
        "coretta_2018": {"speakers": SPEAKERS, "terms": "CC BY 4.0, Stefano Coretta"},
        "dlc_speech": {
            "folders": len(dlc_speakers()),
            "contours": sum(map(len, dlc_speakers())),
            "weight": DLC_WEIGHT,
            "terms": "GPL-3.0, with images under CC BY-NC 4.0; Wrench and Balch-Tomes 2022",
        },
        "use": "non-commercial",
    }
    save_model(population_without(), folder / POPULATION_FILE.name, provenance, overwrite=True)
    print(provenance)
