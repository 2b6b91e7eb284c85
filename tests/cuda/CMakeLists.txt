add_subdirectory(stand_in)

# This program takes whichever driver it finds. CTest gives it the stand-in, and scripts/check-gpu a real one.
set(simulated LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand_in)
rushlight_tests(cuda PREFIX simulated_gpu. FOLDERS . ENVIRONMENT ${simulated}
                LINK backend_tests rushlight::rushlight rushlight_core)
add_dependencies(cuda_tests stand_in_cublas stand_in_cudnn)

rushlight_tests(cuda_fault FOLDERS faults LINK stand_in_cublas stand_in_cudnn rushlight::rushlight rushlight_core)

find_path(CUDA_HEADER_DIR cuda.h PATHS /usr/local/cuda/include)
if(CUDA_HEADER_DIR)
  rushlight_tests(cuda_header FOLDERS toolkit LINK rushlight_core)
  target_include_directories(cuda_header_tests SYSTEM PRIVATE ${CUDA_HEADER_DIR})
endif()
