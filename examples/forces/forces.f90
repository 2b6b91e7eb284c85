! Molecular dynamics of a small cluster, with forces from a model.
!
!   forces potential.py
program dynamics
  use, intrinsic :: iso_fortran_env, only: real64
  use rushlight
  implicit none

  integer, parameter :: side = 3, atoms = side**3, steps = 2000
  real(real64), parameter :: dt = 0.002_real64

  ! The library reads and writes these through pointers that it was given earlier.
  real(real64), target :: positions(atoms, 3), forces(atoms, 3), energy
  real(real64) :: velocities(atoms, 3) = 0, first_energy
  type(model) :: potential
  type(tensor) :: arguments(1), outputs(2)
  character(4096) :: path
  integer :: atom, step

  if (command_argument_count() /= 1) error stop 'usage: forces POTENTIAL'
  call get_command_argument(1, path)
  potential = load(path)
  arguments = [borrow(positions)]
  outputs = [borrow(energy), borrow(forces)]

  do atom = 1, atoms
    positions(atom, :) = [1.1, 1.15, 1.2]*mod((atom - 1)/[1, side, side**2], side)
  end do
  call call_into(potential, arguments, outputs)
  first_energy = energy

  do step = 1, steps
    velocities = velocities + dt/2*forces
    positions = positions + dt*velocities
    call call_into(potential, arguments, outputs)
    velocities = velocities + dt/2*forces
  end do

  print '(a, 2f12.5)', 'total energy, first and last:', first_energy, energy + sum(velocities**2)/2
  print '(a, f12.5)', 'kinetic energy:', sum(velocities**2)/2
  print '(a, es10.2)', 'largest difference from the textbook forces:', maxval(abs(forces - textbook_forces()))
  call free(arguments)
  call free(outputs)
  call free(potential)

contains

  function textbook_forces() result(total)
    real(real64) :: total(atoms, 3), apart(3), square
    integer :: i, j
    total = 0
    do i = 1, atoms
      do j = 1, atoms
        if (i == j) cycle
        apart = positions(i, :) - positions(j, :)
        square = sum(apart**2)
        total(i, :) = total(i, :) + 24*(2/square**7 - 1/square**4)*apart
      end do
    end do
  end function

end program
