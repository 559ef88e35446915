"""esfair with the reference plan only, for comparison. The product has no such setting."""

from unittest.mock import patch

from esfair.cli import main
from esfair.search.plans.planner import Planner
from esfair.search.plans.whole_window import whole_window

if __name__ == "__main__":
    with patch.object(Planner, "fetch_page", staticmethod(whole_window)):
        main()
