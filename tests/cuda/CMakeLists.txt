if(NOT TARGET cuda-headers)
  return()
endif()

add_subdirectory(../gpu gpu)
