"""Large relations as numpy columns. Imported on first use, so that small jobs never load numpy."""

import numpy as np

# Freeing one large array makes glibc keep blocks up to that size for reuse. Otherwise each temporary column is mapped
# and zeroed afresh, which takes a fifth of the time of a large join.
np.empty(31 << 20, np.uint8)
