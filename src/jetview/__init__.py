"""Gabor jets, tracking, view interpolation and recognition from views of an object."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jetview.collection.batch import BatchSummary as BatchSummary
    from jetview.collection.batch import batch as batch
    from jetview.errors import InputError as InputError
    from jetview.experiment.evaluate import evaluate as evaluate
    from jetview.experiment.figure import save_figure as save_figure
    from jetview.experiment.report import Report as Report
    from jetview.geometry.camera import Camera as Camera
    from jetview.graphs.graph import Graph as Graph
    from jetview.graphs.interpolation import interpolate as interpolate
    from jetview.graphs.matching import MatchedGraph as MatchedGraph
    from jetview.graphs.matching import match_graph as match_graph
    from jetview.graphs.tracking import Tracker as Tracker
    from jetview.graphs.tracking import Tracks as Tracks
    from jetview.graphs.tracking import track as track
    from jetview.kernels.bank import GaborBank as GaborBank
    from jetview.kernels.features import Features as Features
    from jetview.kernels.relative_error import relative_error as relative_error
    from jetview.kernels.responses import Responses as Responses
    from jetview.model.build import build_model as build_model
    from jetview.model.model import Model as Model
    from jetview.model.model import load_model as load_model
    from jetview.model.spin import save_spin as save_spin
    from jetview.pictures.layers import segment as segment
    from jetview.pictures.layers import to_grey as to_grey
    from jetview.recognition.figure import save_matches as save_matches
    from jetview.recognition.gallery import Gallery as Gallery
    from jetview.recognition.loading import load_gallery as load_gallery
    from jetview.recognition.match import Match as Match
    from jetview.recognition.network import RecognitionNetwork as RecognitionNetwork
    from jetview.recognition.operator import RecognitionOperator as RecognitionOperator
    from jetview.system import system_info as system_info
    from jetview.views.graphs import grid_graph as grid_graph
    from jetview.views.graphs import track_graph as track_graph
    from jetview.views.loading import load_views as load_views
    from jetview.views.summary import save_contact_sheet as save_contact_sheet
    from jetview.views.toy import Toy as Toy
    from jetview.views.viewset import View as View
    from jetview.views.viewset import ViewSet as ViewSet

__version__ = "0.2.0"

# Modules load on first use, so that a program that needs only jets starts quickly.
_EXPORTS = {
    "collection.batch": "BatchSummary batch",
    "errors": "InputError",
    "experiment.evaluate": "evaluate",
    "experiment.figure": "save_figure",
    "experiment.report": "Report",
    "geometry.camera": "Camera",
    "graphs.graph": "Graph",
    "graphs.interpolation": "interpolate",
    "graphs.matching": "MatchedGraph match_graph",
    "graphs.tracking": "Tracker Tracks track",
    "kernels.bank": "GaborBank",
    "kernels.features": "Features",
    "kernels.responses": "Responses",
    "kernels.relative_error": "relative_error",
    "model.build": "build_model",
    "model.model": "Model load_model",
    "model.spin": "save_spin",
    "pictures.layers": "segment to_grey",
    "recognition.figure": "save_matches",
    "recognition.gallery": "Gallery",
    "recognition.loading": "load_gallery",
    "recognition.match": "Match",
    "recognition.network": "RecognitionNetwork",
    "recognition.operator": "RecognitionOperator",
    "system": "system_info",
    "views.graphs": "grid_graph track_graph",
    "views.loading": "load_views",
    "views.summary": "save_contact_sheet",
    "views.toy": "Toy",
    "views.viewset": "View ViewSet",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'jetview' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"jetview.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
