"""Controls, dialogs and workers. They need Qt, and know nothing of results."""
