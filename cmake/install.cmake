# What `find_package(inshi)` finds. Its paths are relative, so a prefix or a wheel can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/inshi)
get_target_property(INSHI_TYPE inshi TYPE)
configure_file(cmake/inshi-config.cmake.in inshi-config.cmake @ONLY)
write_basic_package_version_file(inshi-config-version.cmake
  VERSION ${INSHI_VERSION} COMPATIBILITY SameMinorVersion)

install(TARGETS inshi EXPORT inshi-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(EXPORT inshi-targets NAMESPACE inshi:: DESTINATION ${config_directory})
install(FILES ${PROJECT_BINARY_DIR}/inshi-config.cmake ${PROJECT_BINARY_DIR}/inshi-config-version.cmake
  DESTINATION ${config_directory})
