"""The network's logits for another platform, blended with those of a stiff ridge on the genes.

On real cohorts the network is the better of the two where the classes lie far apart, and the ridge where they overlap.
"""

import numpy as np
import torch
from torch import Tensor

from knowstfm.features.discriminant import Discriminant
from knowstfm.models.backbone import Predictor

HALF_SQUARED_GAP = 6  # between the classes, in deviations within them, at which the ridge counts by half
# The gain is over 1, because the network alone is too unsure of clear classes, on simulations and on real cohorts.
NETWORK_GAIN, DISPLACED_BY_RIDGE = 1.2, 0.9


class BlendedPredictor(Predictor):
    def __init__(self, network: Predictor, rule: Discriminant) -> None:
        self.network, self.model, self.task = network, network.model, network.task
        self.ridge_share = 1 / (1 + rule.squared_gap / HALF_SQUARED_GAP)
        self.network_share = NETWORK_GAIN - DISPLACED_BY_RIDGE * self.ridge_share
        self.log_counts = self.task.labels[0].bincount().double().log()  # every classifier's logits hold them
        self.centre = self.task.support[0].nanmean(0)
        self.slopes, intercepts = (torch.from_numpy(each).to(self.centre) for each in rule.logit_terms())
        self.at_centre = (self.centre - torch.from_numpy(rule.midpoint).to(self.centre)) @ self.slopes + intercepts

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> Tensor:
        return self._blend(self.network.outputs(rows), torch.tensor(rows).to(self.centre), 1)

    def emphasised_outputs(self, rows: Tensor, emphasis: Tensor) -> Tensor:
        return self._blend(self.network.emphasised_outputs(rows, emphasis), rows[0], emphasis)

    def _blend(self, of_network: Tensor, rows: Tensor, emphasis: Tensor | float) -> Tensor:
        of_ridge = ((rows - self.centre).nan_to_num(0) * emphasis) @ self.slopes + self.at_centre
        return self.log_counts + self.network_share * (of_network - self.log_counts) + self.ridge_share * of_ridge
