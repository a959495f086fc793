"""Publish the directions of sounds to ROS 2. Untested: it has not been run against a ROS installation.

    python examples/ros2_node.py --ros-args -p array:=respeaker-usb-4

Each step is a PoseArray on `sound_directions`: one pose per source, 1 m from the array, with its x axis
pointing at the source. Azimuth and elevation follow ROS's axes: x forward, y left, z up.
"""

from contextlib import suppress

import rclpy
from geometry_msgs.msg import Point, Pose, PoseArray, Quaternion
from rclpy.time import Time
from scipy.spatial.transform import Rotation

import soundbearing as sb
from soundbearing.live import Listener, SoundCard


def pose_of(found: sb.Detection) -> Pose:
    turn = Rotation.from_euler("ZY", [found.azimuth_deg or 0, -(found.elevation_deg or 0)], degrees=True)
    return Pose(
        position=Point(**dict(zip("xyz", turn.apply([1, 0, 0]).tolist(), strict=True))),
        orientation=Quaternion(**dict(zip("xyzw", turn.as_quat().tolist(), strict=True))),
    )


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("soundbearing")
    array = sb.MicArray.load(node.declare_parameter("array", "respeaker-usb-4").value)
    device = node.declare_parameter("device", "").value or None
    frame = node.declare_parameter("frame_id", "microphone_array").value
    publisher = node.create_publisher(PoseArray, "sound_directions", 10)
    with suppress(KeyboardInterrupt), Listener(sb.Locator(array), SoundCard(array, device)) as listener:
        for step in listener:
            if not rclpy.ok():
                break
            message = PoseArray(poses=[pose_of(found) for found in step.detections])
            message.header.frame_id = frame
            message.header.stamp = Time(nanoseconds=int((listener.started_at + step.time_s) * 1e9)).to_msg()
            publisher.publish(message)
            rclpy.spin_once(node, timeout_sec=0)
    rclpy.try_shutdown()


if __name__ == "__main__":
    main()
