"""Reading a file as a task does, with the options as keywords."""

from noisymetric.io import dataset
from noisymetric.options import Options


def read_dataset(path, model=None, **keywords):
    options = Options(**keywords)
    roles = {name: getattr(options, name) for name in ("label", "label_file", "group", "keep_case")}
    return dataset.read_dataset(path, options, model=model, **roles)
