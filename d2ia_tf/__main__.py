from d2ia_tf.cli import main

main()
