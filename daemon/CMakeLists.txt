add_library(lidard_livox STATIC
  livox/address.cpp
  livox/gen1_control.cpp
  livox/gen1_data.cpp
  livox/gen1_session.cpp
  livox/gen1_settings.cpp
  livox/gen2_control.cpp
  livox/gen2_data.cpp
  livox/gen2_faults.cpp
  livox/gen2_session.cpp
  livox/hub_roll.cpp
  livox/label.cpp
  livox/models.cpp
  livox/settings.cpp)
target_link_libraries(lidard_livox PUBLIC lidard_shm Boost::headers fmt::fmt PRIVATE ZLIB::ZLIB)

add_library(lidard_core STATIC
  assembly/assembler.cpp
  assembly/batch.cpp
  assembly/counters.cpp
  assembly/host_clock.cpp
  assembly/merger.cpp
  assembly/senders.cpp
  assembly/sensor_feed.cpp
  assembly/timeline.cpp
  capture/byte_source.cpp
  capture/capture.cpp
  capture/capture_clock.cpp
  capture/capture_files.cpp
  capture/capture_reader.cpp
  capture/capture_writer.cpp
  capture/description.cpp
  capture/file_clock.cpp
  capture/file_series.cpp
  capture/lvx_reader.cpp
  capture/packet.cpp
  capture/packet_reader.cpp
  capture/pcap_reader.cpp
  capture/pcapng_reader.cpp
  capture/recorder.cpp
  capture/recording.cpp
  capture/replay.cpp
  capture/ring_images.cpp
  capture/unit_lists.cpp
  health/fault_summary.cpp
  health/health.cpp
  health/health_board.cpp
  health/health_json.cpp
  health/sensor_monitor.cpp
  health/stream_monitor.cpp
  log/logging.cpp
  net/claim.cpp
  net/control_socket.cpp
  net/data_socket.cpp
  net/gen1_link.cpp
  net/gen2_link.cpp
  net/hub_link.cpp
  net/interfaces.cpp
  net/link.cpp
  net/lookout.cpp
  net/poller.cpp
  net/receiver.cpp
  net/udp_socket.cpp
  pipeline/atlas.cpp
  pipeline/camera.cpp
  pipeline/camera_stage.cpp
  pipeline/collator.cpp
  pipeline/compute.cpp
  pipeline/device_trial.cpp
  pipeline/direct_collation.cpp
  pipeline/frame_format.cpp
  pipeline/gyro.cpp
  pipeline/history.cpp
  pipeline/image_source.cpp
  pipeline/imu_stream.cpp
  pipeline/mesh_stage.cpp
  pipeline/pipeline.cpp
  pipeline/pose.cpp
  pipeline/recipe.cpp
  pipeline/stream.cpp
  pipeline/voxel_stage.cpp
  pipeline/window.cpp)
target_link_libraries(lidard_core
  PUBLIC lidard_client_headers lidard_kernels lidard_livox spdlog::spdlog Threads::Threads
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json PkgConfig::pcap PkgConfig::systemd
    PkgConfig::zstd ZLIB::ZLIB)

add_library(lidard_service STATIC
  capture/video_images.cpp
  commands/convert.cpp
  commands/discover.cpp
  commands/doctor.cpp
  commands/import_config.cpp
  commands/vendor_json.cpp
  service/calibration_file.cpp
  service/camera_config.cpp
  service/config.cpp
  service/daemon.cpp
  service/device_keeper.cpp
  service/devices.cpp
  service/fleet.cpp
  service/hang_marker.cpp
  service/rings.cpp
  service/roster.cpp
  service/sensor_claims.cpp
  service/sensors.cpp
  service/sensors_report.cpp
  service/service.cpp
  service/stream_config.cpp
  service/toml_table.cpp
  service/watchdog.cpp)
target_link_libraries(lidard_service
  PUBLIC lidard_cli lidard_core lidard_export
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json PkgConfig::systemd PkgConfig::toml PkgConfig::yaml)

add_executable(lidard service/main.cpp)
target_link_libraries(lidard PRIVATE lidard_service)
# These run at the start and at reloads, and would be most of the resident code.
foreach(target lidard lidard_service)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
target_link_options(lidard PRIVATE LINKER:--gc-sections)

add_library(lidard_sim STATIC
  sim/gen2_registers.cpp
  sim/hub.cpp
  sim/scanner.cpp
  sim/scene.cpp
  sim/simulation.cpp
  sim/unit.cpp
  sim/video.cpp
  sim/wired_unit.cpp)
target_link_libraries(lidard_sim PUBLIC lidard_core)
if(LIDARD_SANITIZE STREQUAL thread)  # It has one thread, and must keep up with real time.
  target_compile_options(lidard_sim PRIVATE -fno-sanitize=thread)
endif()

add_executable(lidar-sim sim/main.cpp)
target_link_libraries(lidar-sim PRIVATE lidard_cli lidard_sim)
