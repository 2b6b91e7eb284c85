// Each of libtorch's headers includes this one.
#pragma once

#include <rushlight/libtorch/autograd.h>
#include <rushlight/libtorch/module.h>
#include <rushlight/libtorch/settings.h>
#include <rushlight/libtorch/training.h>

// libtorch's headers bring these along, and hosts have come to rely on that.
#include <cassert>
#include <chrono>
#include <cmath>
#include <deque>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <mutex>
#include <numeric>
#include <random>
#include <set>
#include <thread>
#include <unordered_set>
