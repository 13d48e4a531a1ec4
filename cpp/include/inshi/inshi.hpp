// The whole public API.
#pragma once

#include "inshi/archive.hpp"
#include "inshi/block_solver.hpp"
#include "inshi/buffer.hpp"
#include "inshi/ensemble.hpp"
#include "inshi/execution.hpp"
#include "inshi/fm.hpp"
#include "inshi/libsvm.hpp"
#include "inshi/matrix.hpp"
#include "inshi/metrics.hpp"
#include "inshi/sgd.hpp"
#include "inshi/top_n.hpp"
#include "inshi/training.hpp"
#include "inshi/vocabulary.hpp"
