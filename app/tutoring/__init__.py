"""The tutor in the service: loads learners and catalogues, and batches requests for advice."""
