"""What a study does and shows for each kind of outcome. The rest of the study knows them as an `Endpoint` alone."""

from knowstfm.cohort.cohort import Cohort
from knowstfm.study.endpoints.base import Endpoint
from knowstfm.study.endpoints.classes import ClassEndpoint
from knowstfm.study.endpoints.continuous import ContinuousEndpoint
from knowstfm.study.endpoints.survival import SurvivalEndpoint

ENDPOINTS: dict[str, type[Endpoint]] = {
    "classes": ClassEndpoint,
    "continuous": ContinuousEndpoint,
    "survival": SurvivalEndpoint,
}


def endpoint_of(cohort: Cohort, horizon: float | None = None) -> Endpoint:
    return ENDPOINTS[cohort.endpoint](cohort.target, cohort.values, cohort.label_name, horizon)
