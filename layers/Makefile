# `sam build` calls this. LAYER_FOR is explained in build.py.
LAYER_PYTHON ?= python3
LAYER_FOR ?= lambda

build-SharedLayer:
	"$(LAYER_PYTHON)" build.py "$(LAYER_FOR)" "$(ARTIFACTS_DIR)/python"
