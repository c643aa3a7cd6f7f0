<?xml version="1.0" encoding="UTF-8"?>
<!-- Gives a ROS 2 node on Fast DDS a receive buffer that holds several clouds. Name this file in
     FASTRTPS_DEFAULT_PROFILES_FILE, or from Kilted on in FASTDDS_DEFAULT_PROFILES_FILE.
     The kernel grants the size only up to net.core.rmem_max, which the lidard package raises. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="large_clouds" is_default_profile="true">
    <rtps>
      <listenSocketBufferSize>4194304</listenSocketBufferSize>
    </rtps>
  </participant>
</profiles>
