"""The rescorers that a policy can name as its `type`."""

from collections.abc import Mapping

from esfair.rescorers.amortized import Amortized
from esfair.rescorers.base import Rescorer
from esfair.rescorers.bounds import Bounds
from esfair.rescorers.deltr import Deltr
from esfair.rescorers.exposure import Exposure
from esfair.rescorers.fair import Fair
from esfair.rescorers.mmr import MMR

RESCORERS: Mapping[str, type[Rescorer]] = {
    method.name: method for method in (Fair, Exposure, Bounds, Amortized, Deltr, MMR)
}
