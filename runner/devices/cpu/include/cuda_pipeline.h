// Of this header, the cpu device has the primitives.
#pragma once
#include "cuda_pipeline_primitives.h"
