"""`textcnn audit`: a file's rows, with those whose label is likeliest wrong first."""

from argparse import Namespace

from textcnn.config.compose import Loader
from textcnn.config.parameters import audit_settings
from textcnn.curation.audit_sheet import audit_file


def run(arguments: Namespace) -> None:
    loader = Loader(arguments.config_dir, arguments.config_name, arguments.config_path)
    audit_file(audit_settings([arguments.file, *arguments.overrides], loader), arguments.output)
