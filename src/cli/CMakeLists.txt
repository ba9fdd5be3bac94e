# dependency(PACKAGE HEADER ARCHIVE...): a library of the command, by its Debian package. Static
# archives come first, so that the command runs where these are not installed.
function(dependency package header)
  find_library(GPUPROF_${package} NAMES ${ARGN})
  find_path(GPUPROF_${package}_INCLUDE ${header} PATH_SUFFIXES libiberty)
  if(NOT (GPUPROF_${package} AND GPUPROF_${package}_INCLUDE))
    message(FATAL_ERROR "${header} and its library are needed (Debian: ${package})")
  endif()
  target_include_directories(tool SYSTEM PUBLIC ${GPUPROF_${package}_INCLUDE})
  target_link_libraries(tool PUBLIC ${GPUPROF_${package}})
  set_property(GLOBAL APPEND PROPERTY GPUPROF_LINKED_PACKAGES ${package})
endfunction()

set(patterns support format collector code reader metrics analysis export query import)
list(TRANSFORM patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
add_library(tool STATIC ${sources})
target_include_directories(tool PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tool PUBLIC GP_VERSION="${PROJECT_VERSION}")
dependency(libdw-dev elfutils/libdw.h libdw.a dw)
dependency(libelf-dev gelf.h libelf.a elf)
file(STRINGS ${GPUPROF_libdw-dev_INCLUDE}/elfutils/version.h is_0_192 REGEX "_VERSION.192$")
if(is_0_192)
  target_sources(tool INTERFACE ${PROJECT_SOURCE_DIR}/packaging/elfutils_0_192.c)
endif()
dependency(libzstd-dev zstd.h libzstd.a zstd)
dependency(libiberty-dev demangle.h libiberty.a)
dependency(libsqlite3-dev sqlite3.h libsqlite3.a sqlite3)
dependency(libyaml-dev yaml.h libyaml.a yaml)
dependency(libyajl-dev yajl/yajl_parse.h libyajl_s.a yajl)
dependency(libotf2-trace-dev otf2/otf2.h libotf2.a otf2)
dependency(zlib1g-dev zlib.h libz.a z)
target_link_libraries(tool PUBLIC dl m pthread rt)
if(GPUPROF_SANITIZE MATCHES undefined) # else a third of each start goes into relocating its tables
  target_link_options(tool INTERFACE -no-pie)
endif()

# The page of `report --format html`, with dygraphs from Debian or npm.
set(page ${PROJECT_SOURCE_DIR}/src/analysis/html/page)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*.*)
find_file(GPUPROF_DYGRAPHS dygraph.min.js NO_DEFAULT_PATH
          PATHS ${PROJECT_SOURCE_DIR}/.deps/node_modules/dygraphs/dist
                /usr/share/javascript/dygraphs)
if(GPUPROF_DYGRAPHS)
  get_filename_component(folder ${GPUPROF_DYGRAPHS} DIRECTORY)
  find_file(GPUPROF_DYGRAPHS_LICENSE NAMES LICENSE.txt copyright NO_DEFAULT_PATH
            PATHS ${folder}/.. /usr/share/doc/libjs-dygraphs)
endif()
if(GPUPROF_DYGRAPHS AND GPUPROF_DYGRAPHS_LICENSE)
  set(dygraphs ${GPUPROF_DYGRAPHS} ${GPUPROF_DYGRAPHS_LICENSE})
  install(FILES ${GPUPROF_DYGRAPHS_LICENSE} RENAME LICENSE.dygraphs DESTINATION share/doc/gpuprof)
else()
  string(CONCAT lack "the build did not find dygraphs and its licence "
                     "(Debian: libjs-dygraphs; or npm install --prefix .deps dygraphs@2)")
  message(STATUS "The HTML report will have NO timeline: ${lack}")
  set_source_files_properties(${page}.c PROPERTIES
                              COMPILE_DEFINITIONS "GP_LACKS_DYGRAPHS=\"${lack}\"")
endif()
add_custom_command(OUTPUT page_text.c DEPENDS ${page_files} ${dygraphs} VERBATIM
                   COMMAND Python3::Interpreter ${page}/embed.py page_text.c ${dygraphs})
target_sources(tool PRIVATE page_text.c)

file(GLOB_RECURSE commands CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM commands ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(commands STATIC ${commands})
target_link_libraries(commands PUBLIC tool)
add_executable(gpuprof main.c)
target_link_libraries(gpuprof PRIVATE commands)
set_target_properties(gpuprof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS gpuprof RUNTIME DESTINATION bin)
add_dependencies(product gpuprof)
if(GPUPROF_SYSROOT)
  gpuprof_link_in_sysroot(gpuprof)
  target_sources(gpuprof PRIVATE ${PROJECT_SOURCE_DIR}/packaging/old_glibc.c)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS commands.h)
file(READ commands.h declarations)
string(REGEX MATCHALL "\"rocprof[-a-z0-9]*\"" front_ends "${declarations}")
set(links ${PROJECT_BINARY_DIR}/${GPUPROF_ROCM}/bin)
file(MAKE_DIRECTORY ${links})
string(REPLACE "\"" "" front_ends "${front_ends}")
foreach(name ${front_ends})
  file(CREATE_LINK ../../../../bin/gpuprof ${links}/${name} SYMBOLIC)
  install(FILES ${links}/${name} DESTINATION ${GPUPROF_ROCM}/bin)
endforeach()

# Every row of a report passes through all of these, so they are optimised as one in the programs
# that have the property GPUPROF_REPORTS.
if(GPUPROF_LTO)
  set(hot reader/launches reader/spans reader/threads reader/work analysis/findings/usage
          analysis/idle/gaps analysis/tally)
  list(TRANSFORM hot REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.c")
  set_source_files_properties(${hot} PROPERTIES COMPILE_OPTIONS # the last is for clang-tidy
                              "-flto;-ffat-lto-objects;-Wno-ignored-optimization-argument")
  target_link_options(tool INTERFACE
                      $<IF:$<BOOL:$<TARGET_PROPERTY:GPUPROF_REPORTS>>,-flto-partition=one,-fno-lto>)
  set_target_properties(gpuprof PROPERTIES GPUPROF_REPORTS ON)
endif()
