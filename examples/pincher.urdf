<?xml version="1.0"?>
<!-- A made-up arm with a three-fingered right hand. One motor closes both fingers. -->
<robot name="pincher">
  <link name="base"/><link name="slide"/><link name="carriage"/><link name="palm"/>
  <link name="thumb"/><link name="index"/><link name="index_end"/><link name="middle"/>
  <joint name="reach" type="prismatic">
    <parent link="base"/><child link="slide"/><origin xyz="0.3 -0.1 -0.2"/><axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="sway" type="prismatic">
    <parent link="slide"/><child link="carriage"/><origin xyz="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="carriage"/><child link="palm"/><origin xyz="0 0 0" rpy="3.14159 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-3" upper="3" effort="1" velocity="1"/>
  </joint>
  <joint name="thumb_base" type="fixed">
    <parent link="palm"/><child link="thumb"/><origin xyz="0.03 -0.04 0.02"/>
  </joint>
  <joint name="close" type="revolute">
    <parent link="palm"/><child link="index"/><origin xyz="0.09 -0.025 0"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="2" effort="1" velocity="1"/>
  </joint>
  <joint name="index_bend" type="revolute">
    <parent link="index"/><child link="index_end"/><origin xyz="0.045 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="2" effort="1" velocity="1"/><mimic joint="close" multiplier="0.8" offset="0.05"/>
  </joint>
  <joint name="middle_close" type="revolute">
    <parent link="palm"/><child link="middle"/><origin xyz="0.09 0.025 0"/><axis xyz="0 -1 0"/>
    <limit lower="0" upper="2" effort="1" velocity="1"/><mimic joint="close" multiplier="1.3"/>
  </joint>
</robot>
