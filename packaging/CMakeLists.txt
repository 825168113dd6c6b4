# What `cmake --install` and CPack lay out. No file records the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The package only runs the compiler, so it serves projects of any architecture.
set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS xjitc EXPORT xjitc)
install(EXPORT xjitc NAMESPACE xjitc:: FILE xjitcTargets.cmake DESTINATION ${data}/xjitc)
write_basic_package_version_file(xjitcConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES xjitcConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/xjitcConfigVersion.cmake
  ${PROJECT_SOURCE_DIR}/python/xjitc_export.py DESTINATION ${data}/xjitc)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/rules DESTINATION ${data}/xjitc)

install(FILES ${PROJECT_SOURCE_DIR}/runtime_stub/xjitc.h TYPE INCLUDE)
install(TARGETS xjitc_rt)
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
configure_file(xjitc.pc.in xjitc.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/xjitc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES completion.bash RENAME xjitc DESTINATION ${data}/bash-completion/completions)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
  ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md TYPE DOC OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
  USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The xjitc authors")
set(CPACK_PACKAGE_DESCRIPTION
  "Compiles JAX and XLA programs into object files for CPUs and NVIDIA GPUs, which link with cc.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS lld-22)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "liblapack-dev, libopenmpi-dev")
include(CPack)
