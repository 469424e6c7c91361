"""Writing the corrected copy in the format of the original."""

from pathlib import Path

from noisymetric.core.files import atomic_path
from noisymetric.decisions.patch.arrays import patch_arrays
from noisymetric.decisions.patch.edits import Edits
from noisymetric.decisions.patch.folder import patch_folder
from noisymetric.decisions.patch.parquet import patch_parquet
from noisymetric.decisions.patch.text import patch_text
from noisymetric.decisions.patch.workbook import patch_workbook
from noisymetric.io.embeddings import ARRAYS
from noisymetric.io.folders import is_folder
from noisymetric.io.parquet import PARQUET
from noisymetric.io.sheet import Sheet
from noisymetric.io.workbook import WORKBOOKS


def check_copy(source: Path, output: Path) -> None:
    """Refuse, before any work, a copy that cannot be made under that name."""
    suffix = source.suffix.lower()
    if is_folder(source):
        if output.exists() or (is_folder(output) and not output.is_dir()):
            raise ValueError(f"Pictures are copied into a new folder, which {output} is not.")
        if output.resolve().is_relative_to(source.resolve()):
            raise ValueError(f"The output {output} lies inside the input. Choose another place.")
    elif source.is_dir():
        raise ValueError(f"A folder of Parquet files cannot be copied. Save {source} as one file.")
    elif suffix in WORKBOOKS and suffix not in (".xlsx", ".xlsm"):
        raise ValueError(f"A {suffix} workbook cannot be written. Save {source} as .xlsx first.")
    elif output.suffix.lower() != suffix:
        raise ValueError(
            f"The copy keeps the format of {source}, so its name must end in {suffix or 'nothing'}."
        )


def write_copy(sheet: Sheet, column: str, edits: Edits, output: Path, encoding: str) -> None:
    """Whole or not at all."""
    if sheet.files is not None:
        return patch_folder(sheet, edits, output)
    suffix = sheet.path.suffix.lower()
    with atomic_path(output) as temporary:
        if suffix in WORKBOOKS:
            return patch_workbook(sheet, column, edits, temporary)
        if suffix in PARQUET:
            return patch_parquet(sheet, column, edits, temporary)
        if suffix in ARRAYS:
            return patch_arrays(sheet, column, edits, temporary)
        return patch_text(sheet, column, edits, temporary, encoding)
