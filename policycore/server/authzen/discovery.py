"""Where a client finds the endpoints."""

from fastapi import APIRouter, Request

_ENDPOINTS = {
    "access_evaluation_endpoint": "evaluation",
    "access_evaluations_endpoint": "evaluations",
    "search_subject_endpoint": "search/subject",
    "search_resource_endpoint": "search/resource",
    "search_action_endpoint": "search/action",
}

router = APIRouter()


@router.get("/.well-known/authzen-configuration")
async def discover(request: Request) -> dict[str, str]:
    base = str(request.base_url).rstrip("/")
    endpoints = {key: f"{base}/access/v1/{path}" for key, path in _ENDPOINTS.items()}
    return {"policy_decision_point": base, **endpoints}
