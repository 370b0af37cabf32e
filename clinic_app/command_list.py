"""What `cohortscribe --help` prints. It is written out, because finding the commands would take a second."""

GROUPS = {
    "Run a clinic": {
        "demo": "Serve a clinic of invented patients",
        "serve": "Serve your own clinic",
        "worker": "Run background jobs, to add capacity",
    },
    "Import": {
        "import_records": "Patients' records and notes",
        "undo_import": "Take back an import of records",
        "import_trials": "Trials, from files",
        "registry": "Trials, from ClinicalTrials.gov",
        "import_studies": "X-rays and EEGs, for the worklist",
        "import_reports": "Past reports, for completion to learn from",
        "load_vocabulary": "The site's OMOP vocabulary",
    },
    "Work on files, with no server or database": {
        "match": "Judge patients for trials",
        "complete": "Complete a report's sentences",
        "analyse": "Find the anchors of X-rays and EEGs",
    },
    "Administer": {
        "add_user": "Add a user, and print their password",
        "reset_user": "Give a locked-out user a new password",
        "axes_reset": "Unlock every account",
        "backup": "Copy the database, files and models while the server runs",
        "restore": "Bring a backup into an empty clinic",
        "verify_audit": "Check that the audit trail is unaltered",
        "rebuild_index": "Build the sentence index again",
    },
    "Models": {
        "fetch_models": "Download the pretrained models, for a machine with no network",
        "train": "Rebuild a checkpoint",
        "evaluate": "Measure the models on labelled data",
    },
}
NAMES = {name for group in GROUPS.values() for name in group}


def overview() -> str:
    lines = ["usage: cohortscribe COMMAND [OPTIONS]"]
    for heading, group in GROUPS.items():
        lines += ["", f"{heading}:", *(f"  {name:<17}{summary}" for name, summary in group.items())]
    lines += ["", "`cohortscribe COMMAND --help` explains one. `cohortscribe help --commands` lists Django's as well."]
    return "\n".join(lines)
