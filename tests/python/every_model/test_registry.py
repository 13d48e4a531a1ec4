"""The registry describes the model classes correctly."""

import inspect

import pytest

import inshi
from inshi.registry import MODEL_SPECS, Capability, find_spec, get_spec


@pytest.mark.parametrize("spec", MODEL_SPECS, ids=lambda spec: spec.command_name)
def test_spec_agrees_with_its_class(spec):
    model_class = spec.import_class()
    assert get_spec(model_class()) is spec
    assert model_class.schema.type_id == spec.type_id
    assert set(spec.roles) <= spec.get_defaults().keys()

    def has_parameter(method_name, name):
        method = getattr(model_class, method_name, None)
        return method is not None and name in inspect.signature(method).parameters

    expected = {
        Capability.CALLBACKS: has_parameter("fit", "callbacks"),
        Capability.VALIDATION: has_parameter("fit", "eval_set"),
        Capability.WARM_START: has_parameter("fit", "init_model") or hasattr(model_class, "update"),
        Capability.FIELDS: has_parameter("__init__", "fields"),
        Capability.OFFSET: has_parameter("fit", "offset"),
        Capability.OPTIONAL_OPTIMIZER_STATE: has_parameter("save", "optimizer"),
        Capability.SIMILAR_ITEMS: hasattr(model_class, "similar_items"),
        Capability.BASKET_QUERY: has_parameter("recommend", "basket"),
    }
    assert {capability: spec.supports(capability) for capability in expected} == expected


def test_subclass_has_the_spec_of_its_base():
    class Ridge(inshi.Lasso):
        pass

    assert get_spec(Ridge()).command_name == "lasso"


def test_other_objects_have_no_spec():
    assert find_spec(inshi.Encoder()) is None
    with pytest.raises(TypeError, match="expected an inshi model, got str"):
        get_spec("ridge")
