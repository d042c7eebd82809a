"""`python -m jaxvqa` is the `jaxvqa` command."""

import sys

from jaxvqa.cli import main

sys.exit(main())
