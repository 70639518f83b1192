// The faultline-scenarios program: only the built-in scenarios, for comparing the digests of two compilers.

#include <faultline/cli/main.hpp>
#include <faultline/experiments/scenarios/catalog.hpp>

int main(int argc, char** argv) { return faultline::main(argc, argv, faultline::scenarios::make_catalog()); }
